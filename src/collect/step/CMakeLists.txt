khist_module(collect/step khist_plan)
