workspace(name = "opre")

load("//:bazel/offline.bzl", "offline_rules")

offline_rules()
