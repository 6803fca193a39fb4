defaults:
  - pipeline
  - command
  - _self_
  - regressor: null # the prior's own unless it is set

reference: null # a frontal photo
landmarks: null # by default the label file beside the reference; with none, facegp labels it
output: null # gets views/ and sheet.jpg; nothing in it is overwritten
markup: null # a known name or a YAML file; not needed
prior: null # what `facegp train` wrote; by default the bundled one
frame: null # procrustes or paper: what the regressors see

# Every pose is drawn with every expression.
poses: null # the prior's views by name, or [yaw,pitch] in degrees: [frontal,[20,0]]; by default all its views
expressions: [neutral, joy, surprise] # names or YAML files; neutral is the reference's own
faps: null # FAP values that are added to each expression: {open_jaw:300,19:1024}

size: 384 # of each square view, in pixels
format: null # of the labels; by default the reference's, or else pts
show_points: false # draw the labels on the contact sheet
