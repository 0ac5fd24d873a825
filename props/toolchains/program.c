// Built with one section for each function and variable, so that a linker's map gives their places.
// It needs no C library, and is never run.
#define KEEP __attribute__((noipa, used))

const char greeting[13] = "hello, world";
char letter = 'a';
char odd_letter = 'b';
volatile int total = 1;
char arena[70000] __attribute__((aligned(4096)));
char last_zeros[24];

KEEP void tiny(void) {}

KEEP static int local(int count) {
  for (int i = 0; i < count; i++) total += greeting[i & 7] + arena[i];
  return total;
}

KEEP int large(int count) {
  for (int i = 0; i < count; i++) last_zeros[i & 15] ^= local(i) + letter + odd_letter;
  return local(count) + local(total);
}

extern int __large(int) __attribute__((alias("large")));

KEEP void start(void) {
  for (;;) total = large(total);
}

// On ARM, gold's map has no address for the last section of code.
KEEP void unchecked(void) {}
