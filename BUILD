# A library for each module:   //:opre.losses.objective
# A binary for each launcher:  //:population
# A test for each test file:   //:opre/losses/objective_test
#
# Their deps are read from the imports, by bazel/imports.py. This is the only
# BUILD file, because opre/ links to the other folders.

load("@imports//:graph.bzl", "FILES", "TARGETS")

_CACHES = ["**/__pycache__/**"]

# What a module reads beside the modules that it imports.
_DATA = {
    "opre.agents.shipped": glob(["agents/trained/**"]),
    "opre.reports.page": ["opre/reports/page.html"],
    # Its users run the manual's examples, or walk the whole repository.
    "tests.manual": [":repository"],
}

filegroup(
    name = "repository",
    srcs = glob(
        [
            "*.md",
            "*.yml",
            "LICENSE",
            "agents/**",
            "bazel/**",
            "docs/**",
            "environments/**",
            "experiments/**",
            "launchers/**",
            "opre/**",
            "tools/**",
        ],
        exclude = _CACHES + [
            "opre/%s/**" % link
            for link in ("agents", "environments", "experiments", "launchers")
        ],
    ),
)

filegroup(
    name = "fixtures",
    srcs = glob(["tests/fixtures/**"], exclude = _CACHES),
)

[
    py_library(
        name = module,
        testonly = module.startswith("tests."),
        srcs = target["srcs"],
        data = _DATA.get(module, []),
        deps = target["deps"],
    )
    for module, target in TARGETS.items()
]

[
    py_binary(
        name = module.removeprefix("opre.launchers."),
        srcs = ["bazel/launch.py"],
        args = [path],
        main = "bazel/launch.py",
        deps = [module, "opre.launchers._checkout"] + TARGETS[module]["packages"],
    )
    for module, path in FILES.items()
    if TARGETS[module]["is_launcher"]
]

[
    py_test(
        name = path.removeprefix("tests/").removesuffix(".py"),
        # The tests of commands and agents start processes and train.
        size = "medium" if path.split("/")[1] in ("environments", "opre") else "large",
        timeout = "long",
        srcs = ["tests/bazel_main.py"],
        args = [path],
        data = [
            "pyproject.toml",
            "uv.lock",
            ":fixtures",
        ],
        main = "tests/bazel_main.py",
        # Each folder that holds it, for --test_tag_filters.
        tags = [path[:i] for i in range(len(path)) if path[i] == "/"],
        deps = [module] + TARGETS[module]["packages"],
    )
    for module, path in FILES.items()
    if module.endswith("_test")
]
