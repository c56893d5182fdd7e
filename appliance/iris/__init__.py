"""Image maths on one frame, with no I/O."""
