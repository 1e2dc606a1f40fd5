"""What a scene does to a sound. Every effect is linear."""
