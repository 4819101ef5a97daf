"""What plays any compiled game, built in or not, through the struct of `arena_game.h`."""
