"""How far each element must travel to turn one layout into another."""
