defaults: [command, _self_]

input: null # a label file, or a folder of them
output: null # a file, or a folder for formats with a file for each image; never overwritten
format: null # needed where the output's suffix does not settle it
input_format: null # by default recognised
images: null # the folder of the images, if they are not beside their labels
markup: null
