"""Stand-ins for the rule sets that Bazel would download. We need no more."""

def _forward(*rules):
    template = "def {0}(**kwargs):\n    native.{0}(**kwargs)\n"
    return "".join([template.format(rule) for rule in rules])

def _stand_in_impl(context):
    context.file("BUILD")
    if "/" in context.attr.path:
        context.file(context.attr.path.rpartition("/")[0] + "/BUILD")
    context.file(context.attr.path, context.attr.content)

_stand_in = repository_rule(
    implementation = _stand_in_impl,
    attrs = {"content": attr.string(), "path": attr.string()},
)

def offline_rules():
    _stand_in(
        name = "rules_cc",
        path = "cc/defs.bzl",
        content = _forward("cc_library", "cc_toolchain", "cc_toolchain_suite"),
    )
    _stand_in(
        name = "rules_python",
        path = "python/defs.bzl",
        content = _forward("py_binary", "py_test"),
    )
    _stand_in(
        name = "remote_coverage_tools",  # `bazel query` looks for these.
        path = "BUILD",
        content = "filegroup(name = 'coverage_report_generator')\nfilegroup(name = 'lcov_merger')\n",
    )
    _stand_in(
        name = "bazel_skylib",
        path = "bzl_library.bzl",
        content = "def bzl_library(**kwargs):\n    pass\n",
    )
