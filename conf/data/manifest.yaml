_target_: facegp.io.datasets.from_manifest
path: ${manifest}
