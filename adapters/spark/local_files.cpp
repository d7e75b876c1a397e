#include "adapters/spark/local_files.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "adapters/base/text.hpp"
#include "adapters/spark/java_text.hpp"
#include "adapters/spark/redaction.hpp"
#include "adapters/spark/uri.hpp"
#include "adapters/spark/validation.hpp"
#include "relight/error.hpp"

namespace relight::spark {
namespace {

constexpr std::size_t most_local_files = 1000;

std::string as_uri_path(std::string_view name) {
  std::string path;
  for (const unsigned char byte : name)
    path += std::isalnum(byte) || byte == '.' || byte == '_' || byte == '-' ? std::string(1, static_cast<char>(byte))
                                                                            : fmt::format("%{:02X}", byte);
  return path;
}

// Hadoop's patterns are the shell's, with {a,b} as well.
std::string as_fnmatch_pattern(std::string pattern) {
  int depth = 0;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '{' && ++depth > 0)
      pattern.replace(at++, 1, "@(");
    else if (pattern[at] == ',' && depth > 0)
      pattern[at] = '|';
    else if (pattern[at] == '}' && depth-- > 0)
      pattern[at] = ')';
  }
  return pattern;
}

// As a token is, whatever it is called.
bool has_opaque_word(std::string_view text) {
  static const RE2 opaque("[[:alnum:]]{32}|[0-9][[:alnum:]]{0,3}[[:alpha:]][[:alnum:]]{0,6}[0-9][[:alnum:]]{10}");
  return RE2::PartialMatch({text.data(), text.size()}, opaque);
}

class LocalFileReader {
 public:
  LocalFileReader(const Inputs& inputs, const Host& host) : inputs_(inputs), host_(host), redactor_(inputs.settings) {}

  // `what` is "the main resource" or "the --jars entry".
  void add(const std::string& what, const std::string& uri, bool is_code) {
    if (uri_scheme(uri) != "file" || files_.uris.contains(uri)) return;
    const std::string title = fmt::format("{} \"{}\"", what, without_secrets(uri));
    const bool is_uploaded = inputs_.settings.raw(upload_path_key).has_value();
    if (is_uploaded && !is_command()) return;
    if (!is_uploaded) refuse_unless_allowed(title);
    const std::size_t hash = std::min(uri.rfind('#'), uri.size());  // Spark gives the file the name that follows
    const bool has_alias = !is_code && hash < uri.size();
    const std::filesystem::path pattern = host_.working_directory / client_path(has_alias ? uri.substr(0, hash) : uri);
    if (pattern.parent_path().native().find_first_of("*?[{") != std::string::npos && !host_.exists(pattern)) {
      if (is_uploaded) return;
      throw BadInput(fmt::format("{} has a pattern in a folder's name, which needs {}", title, upload_path_key));
    }
    const std::vector<std::filesystem::path> paths = matches_of(pattern, title);
    if (is_uploaded) return;
    for (const std::filesystem::path& path : paths) {
      const LocalFile& file = read(path, title, is_code);
      files_.uris[uri].push_back(fmt::format("file://{}/{}{}", local_files_folder(file.is_secret),
                                             as_uri_path(file.name), has_alias ? uri.substr(hash) : ""));
    }
  }

  void add_main_resource() {
    const std::string& uri = inputs_.main_resource;
    add("the main resource", uri, true);
    if (files_.files.size() > 1)
      throw BadInput(fmt::format("the main resource \"{}\" matches several files", without_secrets(uri)));
    if (!files_.files.empty() && inputs_.main_class.empty() && !files_.files.front().bytes.starts_with("PK"))
      throw BadInput(
          fmt::format("the main resource \"{}\" is no jar, and does not end in .py or .R", without_secrets(uri)));
  }

  LocalFiles take() { return std::move(files_); }

 private:
  // A manifest may come from anywhere, and must not make off with this machine's files.
  bool is_command() const { return host_.may_run_spark && !inputs_.driver_finds_dependencies; }

  void refuse_unless_allowed(const std::string& title) const {
    const auto renderer = inputs_.settings.text("spark.relight.renderer").value_or("auto");
    if (is_command() && renderer == "auto") return;
    throw BadInput(fmt::format(
        "{} is a path on this machine, and {} is not set. Set that, or write local:///... for a file in the image{}",
        title, upload_path_key,
        is_command() ? ". spark.relight.renderer=" + renderer +
                           " builds only what stock Spark would; auto sends small files itself"
                     : ""));
  }

  std::vector<std::filesystem::path> matches_of(const std::filesystem::path& pattern, const std::string& title) const {
    if (host_.exists(pattern)) return {pattern};
    std::vector<std::filesystem::path> paths;
    const std::string last = as_fnmatch_pattern(pattern.filename());
    for (const Host::File& file : host_.list(pattern.parent_path(), "")) {
      if (fnmatch(last.c_str(), file.name.c_str(), FNM_EXTMATCH) == 0)
        paths.push_back(pattern.parent_path() / file.name);
    }
    if (!paths.empty()) return paths;
    throw BadInput(
        fmt::format("{} does not exist: there is no {} on this machine. For a file in the image, write local:///...",
                    title, without_secrets(pattern.lexically_normal())));
  }

  const LocalFile& read(const std::filesystem::path& path, const std::string& title, bool is_code) {
    LocalFile file{path.filename()};
    if (!is_utf8(file.name) || file.name.starts_with("..") || file.name.find(',') != file.name.npos)
      throw BadInput(fmt::format("{} cannot be sent under the name \"{}\"; rename it", title, printable(file.name)));
    for (const Host::File& listed : host_.list(path.parent_path(), file.name)) {
      if (listed.name == file.name && listed.size > max_object_bytes) refuse_size(title, listed.size);
    }
    file.bytes = host_.read(path, title + " at");
    const auto namesake = std::ranges::find(files_.files, file.name, &LocalFile::name);
    if (namesake != files_.files.end() && namesake->bytes == file.bytes) return *namesake;
    if (namesake != files_.files.end())
      throw BadInput(fmt::format("{} has the same name as another file, and Spark keeps them in one folder", title));
    // Only a script can be read for credentials. Data and archives may hold them in any form.
    file.is_secret = !is_code || !is_utf8(file.bytes) || file.bytes.find('\0') != file.bytes.npos ||
                     redactor_.hides_file(file.name, file.bytes) || has_opaque_word(file.bytes);
    if ((bytes_.at(file.is_secret ? 1 : 0) += file.bytes.size()) > max_object_bytes)
      refuse_size(title, bytes_.at(file.is_secret ? 1 : 0));
    if (files_.files.size() == most_local_files)
      throw BadInput(fmt::format("over {} local files need {}", most_local_files, upload_path_key));
    return files_.files.emplace_back(std::move(file));
  }

  [[noreturn]] static void refuse_size(const std::string& title, std::size_t bytes) {
    throw BadInput(fmt::format(
        "{} brings the local files to {} bytes, and only {} (1 MiB) fit in a Kubernetes object. Set {} for Spark to "
        "upload them, or put them in the image and write local:///...",
        title, bytes, max_object_bytes, upload_path_key));
  }

  const Inputs& inputs_;
  const Host& host_;
  const Redactor redactor_;
  LocalFiles files_;
  std::array<std::size_t, 2> bytes_{};  // of the ConfigMap and of the Secret
};

}  // namespace

LocalFiles read_local_files(const Inputs& inputs, const Host& host) {
  LocalFileReader reader(inputs, host);
  if (inputs.main_resource != "spark-internal") reader.add_main_resource();
  for (const auto& [key, option] : dependency_lists) {
    for (const std::string& uri : split_list(inputs.settings.raw(key).value_or("")))
      reader.add(fmt::format("the {} ({}) entry", option, key), uri, option == "--py-files" || option == "--jars");
  }
  return reader.take();
}

}  // namespace relight::spark
