format_version: 1
notebook: lesson_tracker
