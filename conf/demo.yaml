defaults: [command, _self_]

output: facegp_demo # gets the picture, the portrait, the targets made from it, and the results
device: auto # cpu, cuda or mps
workers: null # threads that decode and fit
