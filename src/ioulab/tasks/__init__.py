"""What differs between label maps and objects."""
