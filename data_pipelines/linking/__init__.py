"""From boxes without ids to tracks."""
