"""The commands, one file each: parsing, display and exit statuses."""
