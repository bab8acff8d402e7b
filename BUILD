# One target for each test file: tests/play/loop_test.py is //:play/loop_test.
# This is the only BUILD file, because opre/ links to the other folders.

_CACHES = ["**/__pycache__/**"]

py_library(
    name = "library",
    srcs = glob(["opre/**/*.py"]),
    data = glob(["opre/**"], exclude = ["**/*.py"] + _CACHES),
)

py_library(
    name = "testing",
    testonly = True,
    srcs = glob(["tests/**/*.py"], exclude = ["**/*_test.py"]),
    data = glob(["docs/**", "tests/fixtures/**"], exclude = _CACHES) + [
        "README.md",
        "pyproject.toml",
    ],
)

[
    py_test(
        name = path[len("tests/"):-len(".py")],
        # The tests of commands and agents start processes and train.
        size = "large" if path.split("/")[1] in ("agents", "launchers") else "medium",
        srcs = ["tests/bazel_main.py", path],
        args = [path],
        main = "tests/bazel_main.py",
        deps = [":library", ":testing"],
    )
    for path in glob(["tests/**/*_test.py"])
]
