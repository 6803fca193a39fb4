_target_: facegp.fitting.locator.PyramidLocator
detector: {_target_: facegp.io.saved.load_detector}
