exports_files(
    [
        ".bazelversion",
        "bazelw",
        "packages.txt",
    ],
    visibility = [
        "//docs:__pkg__",
        "//tools:__pkg__",
    ],
)

exports_files([
    "CHANGELOG.md",
    "LICENSE",
    "README.md",
])

alias(
    name = "sanesym",
    actual = "//api:sanesym",
    visibility = ["//visibility:public"],
)

config_setting(
    name = "sanitized",
    define_values = {"sanitized": "true"},
    visibility = ["//:__subpackages__"],
)

genrule(
    name = "deb",
    srcs = [
        "CHANGELOG.md",
        "README.md",
        "//api:headers",
        "//api:libsanesym.so",
        "//cli:sanesym",
        "//packaging:sanesym.bash",
        "//packaging:templates",
        "//docs",
        "//jvmti:libsanesym-jvmti.so",
        "//third_party:LICENSES.md",
    ],
    outs = ["sanesym.deb"],
    cmd = " ".join([
        "$(location //packaging:make_deb) --output $@",
        "--command $(location //cli:sanesym)",
        "--library $(location //api:libsanesym.so)",
        "--agent $(location //jvmti:libsanesym-jvmti.so)",
        "--completion $(location //packaging:sanesym.bash)",
        "--headers $(locations //api:headers)",
        "--templates $(locations //packaging:templates)",
        "--documents $(location README.md) $(location CHANGELOG.md) $(locations //docs)",
        "--licences $(location //third_party:LICENSES.md)",
    ]),
    # Making the package runs the command and ships the library, and neither may be instrumented.
    target_compatible_with = select({
        ":sanitized": ["@platforms//:incompatible"],
        "//conditions:default": [],
    }),
    tools = ["//packaging:make_deb"],
    visibility = ["//packaging:__pkg__"],
)
