/* Compiled for several architectures by fixtures.sh. The test knows its line numbers. */
int twice(int value);
int entry(int value);
int unused(int value);

static inline __attribute__((always_inline)) int inlined(int value)
{
    return value * 7;
}

int twice(int value)
{
    return inlined(value) * 2;
}

extern __typeof__(twice) twice_alias __attribute__((weak, alias("twice")));

static int f(int value)
{
    return value + 1;
}

int unused(int value)
{
    return value - 1;
}

int entry(int value)
{
    return twice(f(value));
}
