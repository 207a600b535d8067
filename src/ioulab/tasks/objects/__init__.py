"""The stages for boxes, instances and panoptic segments."""
