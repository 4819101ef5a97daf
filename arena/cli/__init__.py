"""The `arena` command. Each command imports its machinery when it runs, so help is instant."""
