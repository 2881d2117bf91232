#pragma once

#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

namespace kernwire::server {

using Xml = boost::property_tree::ptree;

// Empty if the text is not XML.
inline Xml parse_xml(const std::string& text) {
  std::istringstream stream(text);
  Xml tree;
  try {
    read_xml(stream, tree);
  } catch (const boost::property_tree::xml_parser_error&) {
    tree.clear();
  }
  return tree;
}

}  // namespace kernwire::server
