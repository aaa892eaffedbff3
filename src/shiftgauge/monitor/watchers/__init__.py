"""What a monitor does with each kind of prediction. A task names its watcher."""
