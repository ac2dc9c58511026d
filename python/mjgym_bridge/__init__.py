"""Serves a LeRobot checkpoint to mjgym, over openpi's WebSocket protocol."""
