defaults:
  - pipeline
  - command
  - _self_
  - regressor: null # these four are the prior's own unless they are set
  - features: null
  - normaliser: null
  - samplers: null
  - preset: default

# One person: a reference (or a saved model), and an image, folder, glob or video.
reference: null
landmarks: null # by default the label file beside the reference; with none, facegp labels it
model: null # a person's model that save_models=true wrote
input: null
# Or many people.
manifest: null
corrections: null # a label file, or a folder of them, whose faces become further references

output: null
markup: null # a known name or a YAML file; not needed
prior: null # what `facegp train` wrote; by default the bundled one
frame: null # procrustes or paper: what the regressors see

export: [] # formats to write under labels/, such as tem or [coco,pts]
export_review: false # export doubtful fits too
columns: [] # further columns for each point: visibility, uncertainty, z
overlays: false # a picture or video with the points, for every target
meshes: false # an OBJ file for every fitted still
clip_tables: false # a table for each video
save_models: false
report: true # report.html
suggest: 0 # export this many images that are most worth correcting
suggest_format: cvat # or imglab
smooth: true # remove jitter from video

update: false # refit changed people and new targets in an existing output
workers: null # that decode and fit at once; by default one for each core, up to 16
batch_size: null # images; by default it follows the device and its free memory
devices: 1 # processes on each node, each with its own GPU if there are any
nodes: 1
