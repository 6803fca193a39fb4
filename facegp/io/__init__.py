"""Images, video, label formats, manifests and saved models."""
