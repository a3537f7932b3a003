// Calls functions in which `wanted`, which is 42, follows an argument that is no plain integer.
struct small {
    int first, second;
};
struct pair {
    long first, second;
};
struct mixed {
    double first;
    long second;
};
struct large {
    long words[5];
};

long after_double(double before, long wanted) {
    return (long)before + wanted;
}
long after_small(struct small before, long wanted) {
    return before.second + wanted;
}
long after_pair(struct pair before, long wanted) {
    return before.second + wanted;
}
long after_mixed(struct mixed before, long wanted) {
    return before.second + wanted;
}
long after_large(struct large before, long wanted) {
    return before.words[1] + wanted;
}

void grow(struct pair* pair) {
    pair->first += 7;
}

int main(void) {
    struct pair pair = {1, 2};
    after_double(1, 42);
    after_small((struct small){1, 2}, 42);
    after_pair(pair, 42);
    after_mixed((struct mixed){1, 2}, 42);
    after_large((struct large){{1, 2}}, 42);
    for (int round = 0; round < 3; ++round)
        grow(&pair);
    return 0;
}
