#include "sketchsat/api/large_stack.h"

#include <pthread.h>

#include <chrono>
#include <future>
#include <new>

#include "sketchsat/lang/failure.h"

namespace sketchsat {

absl::Status OnLargeStack(absl::FunctionRef<absl::Status()> work,
                          const std::function<void()>& waiting) {
  constexpr size_t kStackBytes = size_t{256} << 20;
  constexpr std::chrono::milliseconds kPause(20);
  using Task = std::packaged_task<absl::Status()>;
  Task task(work);
  std::future<absl::Status> outcome = task.get_future();
  const auto run = [](void* started) -> void* {
    (*static_cast<Task*>(started))();
    return nullptr;
  };

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread;
  const int error = pthread_create(&thread, &attributes, run, &task);
  pthread_attr_destroy(&attributes);
  if (error != 0) return absl::ResourceExhaustedError("cannot start a thread");
  while (waiting && outcome.wait_for(kPause) != std::future_status::ready) waiting();
  pthread_join(thread, nullptr);
  try {
    return outcome.get();
  } catch (const Failure& failure) {
    return failure.status;
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& exception) {
    return absl::InternalError(exception.what());
  }
}

}  // namespace sketchsat
