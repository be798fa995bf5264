// A library with one function, named by the build, that calls back.
extern "C" void PLUGIN_FUNCTION(void (*callback)()) {
  callback();
  asm volatile("" ::: "memory");
}
