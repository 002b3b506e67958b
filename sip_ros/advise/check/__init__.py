"""What `sip-ros check` finds."""
