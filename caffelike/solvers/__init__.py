"""Training: update rules, schedules, snapshots and the loop."""
