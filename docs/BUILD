exports_files(["verify.md"])

filegroup(
    name = "docs",
    srcs = glob(["*.md"]) + [
        "//docs/examples:lookup.c",
        "//docs/examples:lookup.cc",
    ],
    visibility = ["//:__pkg__"],
)
