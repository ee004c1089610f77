// SPDX-License-Identifier: MIT
#include "yaml_tree.hpp"

#include "lines.hpp"
#include "report.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

namespace ibr::config {
namespace {

constexpr size_t max_file_size = size_t{256} << 10;
constexpr size_t max_tree_size = size_t{4} << 20;
constexpr size_t max_depth = 8;
// yaml-cpp scans a whole run of open brackets, at 400 bytes each, before it reports the first.
constexpr size_t max_brackets = 8192;

size_t line_of(const YAML::Mark& mark)
{
    return mark.is_null() ? 0 : static_cast<size_t>(mark.line) + 1;
}

size_t size_of(const Node& node)
{
    size_t size = sizeof(Node) + node.text.size();
    for (const Node& child : node.children)
        size += size_of(child);
    return size;
}

class TreeBuilder : public YAML::EventHandler {
public:
    explicit TreeBuilder(std::string_view file) : file_(file) {}

    Node root;

    void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
    void OnDocumentEnd() override {}
    void OnSequenceEnd() override { close(); }
    void OnMapEnd() override { close(); }

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override
    {
        open({Node::Kind::empty, line_of(mark)}, anchor);
        close();
    }

    void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  const std::string& value) override
    {
        open({Node::Kind::scalar, line_of(mark), value}, anchor);
        close();
    }

    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override
    {
        const auto found = anchors_.find(anchor);
        if (found == anchors_.end())
            fail(file_, line_of(mark), "an alias cannot be part of the value that it stands for");
        Node copy = found->second;
        copy.line = line_of(mark);
        open(std::move(copy), YAML::NullAnchor);
        close();
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override
    {
        open({Node::Kind::list, line_of(mark)}, anchor);
    }

    void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value /*style*/) override
    {
        open({Node::Kind::map, line_of(mark)}, anchor);
    }

private:
    void charge(const Node& node)
    {
        size_ += size_of(node);
        if (size_ > max_tree_size)
            fail(file_, node.line, "too many values: with aliases expanded they exceed 4 MiB");
    }

    void open(Node node, YAML::anchor_t anchor)
    {
        if (open_.size() == max_depth)
            fail(file_, node.line, "nested too deeply: no setting has more than four levels");
        charge(node);
        open_.emplace_back(std::move(node), anchor);
    }

    void close()
    {
        auto [node, anchor] = std::move(open_.back());
        open_.pop_back();
        if (anchor != YAML::NullAnchor) {
            charge(node);
            anchors_[anchor] = node;
        }
        if (open_.empty())
            root = std::move(node);
        else
            open_.back().first.children.push_back(std::move(node));
    }

    std::string_view file_;
    std::vector<std::pair<Node, YAML::anchor_t>> open_;
    std::map<YAML::anchor_t, Node> anchors_;
    size_t size_ = 0;
};

// YAML forbids indenting with tabs and takes a no-break space for a letter, but both come with
// pasted text. A wrong guess at a tab's width gives an error, never another meaning.
std::string with_spaces(std::string_view line)
{
    constexpr size_t tab_width = 2;
    std::string result;
    bool indenting = true;
    for (size_t i = 0; i < line.size(); ++i) {
        if (line.substr(i).starts_with(no_break_space)) {
            result += ' ';
            i += no_break_space.size() - 1;
        } else if (indenting && line[i] == '\t') {
            result.append(tab_width - result.size() % tab_width, ' ');
        } else {
            result += line[i];
        }
        indenting = indenting && (result.back() == ' ' || result.back() == '-');
    }
    return result;
}

std::string read_text(std::istream& input, std::string_view file)
{
    const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t'; };
    const auto is_bracket = [](char c) { return c == '[' || c == '{'; };
    LineReader lines(input, file);
    std::string text;
    size_t brackets = 0;
    while (const auto line = lines.next()) {
        if (std::any_of(line->begin(), line->end(), is_control))
            fail(file, lines.number(), "found a control character; expected text in UTF-8");
        brackets += static_cast<size_t>(std::count_if(line->begin(), line->end(), is_bracket));
        if (brackets > max_brackets)
            fail(file, lines.number(), "too many brackets for a configuration file");
        text += with_spaces(*line) + '\n';
        if (text.size() > max_file_size)
            fail(file, 0, "is larger than 256 KiB; long lists belong in addresses.hosts_file");
    }
    return text;
}

[[noreturn]] void fail_on_syntax(std::string_view file, const std::string& text, size_t last_line,
                                 const YAML::Exception& error)
{
    const size_t number = std::min(line_of(error.mark), last_line);
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR)
        fail(file, number, "not valid YAML: a quotation mark is never closed");
    std::istringstream lines(text);
    std::string line;
    for (size_t i = 0; i < number; ++i)
        std::getline(lines, line);
    fail(file, number,
         "not valid YAML (" + error.msg + ") at " + quote(line) +
             "; expected 'key: value', with the keys of a section indented by equal spaces");
}

} // namespace

Node read_yaml_tree(std::istream& input, std::string_view file)
{
    const std::string text = read_text(input, file);
    const auto last_line = static_cast<size_t>(std::count(text.begin(), text.end(), '\n'));
    // Without an end marker, yaml-cpp lets an open quote swallow the rest of the file.
    std::istringstream stream(text + "...\n");
    try {
        YAML::Parser parser(stream);
        TreeBuilder first(file);
        parser.HandleNextDocument(first);
        // Bounded, because yaml-cpp finds endless empty documents after a stray comma.
        for (size_t tries = 0;; ++tries) {
            TreeBuilder next(file);
            if (!parser.HandleNextDocument(next))
                return std::move(first.root);
            if (next.root.kind != Node::Kind::empty || tries > last_line)
                fail(file, next.root.line,
                     "text after the end of the settings; check the indentation and any '---'");
        }
    } catch (const YAML::Exception& error) {
        fail_on_syntax(file, text, last_line, error);
    }
}

} // namespace ibr::config
