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
