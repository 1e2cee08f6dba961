"""Hard calls at two bits each, and the files that give them. Nothing outside `genotypes` imports it."""
