workspace(name = "sanesym")

load("//third_party:repositories.bzl", "sanesym_repositories")

sanesym_repositories()
