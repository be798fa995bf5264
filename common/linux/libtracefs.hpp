// The parts of libtracefs that the capture uses. Its own header is not valid C++ in version 1.6.
#pragma once

extern "C" {
struct tracefs_instance;

int tracefs_set_tracing_dir(char* directory);
tracefs_instance* tracefs_instance_create(const char* name);
int tracefs_instance_destroy(tracefs_instance* instance);
void tracefs_instance_free(tracefs_instance* instance);
int tracefs_instance_file_write(tracefs_instance* instance, const char* file, const char* text);
int tracefs_instance_file_open(tracefs_instance* instance, const char* file, int mode);
}
