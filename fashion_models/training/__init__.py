"""From a snapshot to a trained model, its folder, and its weekly replacement."""
