khist_module(symbols khist_elf)
