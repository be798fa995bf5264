// Runs a program as a container would: contained bind|overlay FOLDER PROGRAM [ARGUMENT...].
// The program is process 1 of a PID namespace, and has FOLDER/files as its /tmp. Exits with 77 if that
// cannot be arranged.
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>

namespace {

bool mount_tmp(std::string_view kind) {
  if (kind == "bind") return mount("files", "/tmp", nullptr, MS_BIND, nullptr) == 0;
  mkdir("upper", 0755);
  mkdir("work", 0755);
  return mount("overlay", "/tmp", "overlay", 0, "lowerdir=files,upperdir=upper,workdir=work") == 0;
}

}  // namespace

int main(int count, char** words) {
  if (count < 4) return 2;
  if (chdir(words[2]) != 0 || unshare(CLONE_NEWNS | CLONE_NEWPID) != 0 ||
      mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 || !mount_tmp(words[1])) {
    std::perror("contained");
    return 77;
  }
  if (fork() == 0) {
    execv(words[3], words + 3);
    _exit(127);
  }
  int status = 0;
  wait(&status);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
