khist_module(overview khist_render)
