# @package _global_
imports: [my_format]
export: [yx]
