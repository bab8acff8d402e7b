"""Games on the `stable-retro` emulator, under the Retro contest's rules."""
