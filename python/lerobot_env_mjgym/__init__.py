"""Adds `--env.type=mjgym` to LeRobot, which imports this package at start-up."""

from .config import MjgymEnvConfig

__all__ = ["MjgymEnvConfig"]
