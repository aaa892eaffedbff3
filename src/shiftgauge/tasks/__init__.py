"""What is predicted, and how it is measured. Other layers know a task by the modules of this folder alone."""

from shiftgauge.tasks.base import HEADLINE, Metric, Task, general_metric, task_named

__all__ = ["CLASSIFICATION", "HEADLINE", "Metric", "Task", "general_metric", "task_named"]

CLASSIFICATION = task_named("classification")
