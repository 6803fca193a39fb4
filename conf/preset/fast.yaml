# @package _global_
fitter:
  search: {views: 2, steps: [2, 1, 2], keep: [1, 1, 1]}
  follow: {views: 1, steps: [0, 1, 1]}
  judge: {freedom: 0}
