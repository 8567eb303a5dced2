"""The `sweeper` command. Each command imports its work late, so that help is instant."""
