"""What is predicted, and how it is measured. Other layers know a task and a metric by `base` alone."""

from shiftgauge.tasks.base import Metric, Task
from shiftgauge.tasks.classification.task import Classification

__all__ = ["CLASSIFICATION", "Metric", "Task"]

CLASSIFICATION = Classification()
