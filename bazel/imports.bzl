"""A repository that holds the import graph, read afresh when a file changes."""

# Each folder, and the package that it is imported as.
_PACKAGES = {
    "agents": "opre.agents",
    "environments": "opre.environments",
    "experiments": "opre.experiments",
    "launchers": "opre.launchers",
    "opre": "opre",
    "tests": "tests",
}
_SKIPPED = ["tests/fixtures"] + ["opre/" + folder for folder in _PACKAGES]
_MAX_DEPTH = 10  # Starlark has no recursion.

def _files(context):
    """Returns each module's file. Bazel watches them all, and their folders."""
    files, folders = {}, _PACKAGES.items()
    for _ in range(_MAX_DEPTH):
        level, folders = folders, []
        for folder, package in level:
            for path in context.workspace_root.get_child(folder).readdir(watch = "yes"):
                name = path.basename
                file, module = folder + "/" + name, package + "." + name
                if name.startswith(".") or name == "__pycache__" or file in _SKIPPED:
                    continue
                if name.endswith(".py"):
                    context.watch(path)
                    files[module.removesuffix(".py").removesuffix(".__init__")] = file
                elif path.is_dir:
                    folders.append((file, module))
    return files

def _imports_impl(context):
    files = _files(context)
    script = context.workspace_root.get_child("bazel/imports.py")
    context.watch(script)
    done = context.execute(
        ["python3", script, json.encode(files)],
        working_directory = str(context.workspace_root),
    )
    if done.return_code:
        fail("Cannot read the imports. Is .venv activated?\n" + done.stderr)
    context.file("BUILD")
    context.file("graph.bzl", "FILES = %r\nTARGETS = %s" % (files, done.stdout))

imports = repository_rule(implementation = _imports_impl)
