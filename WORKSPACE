workspace(name = "opre")

load("//:bazel/imports.bzl", "imports")
load("//:bazel/offline.bzl", "offline_rules")

offline_rules()

imports(name = "imports")
