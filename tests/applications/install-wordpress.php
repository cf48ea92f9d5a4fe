<?php
// Run in WordPress's folder, with the editor's password.
(new mysqli('localhost', 'root', '', '', 0, getenv('DATABASE_SOCKET')))->query('CREATE DATABASE wordpress');
define('WP_INSTALLING', true);
$_SERVER['HTTP_HOST'] = 'www.example.com';

// The installation sends no mail and no request.
function wp_new_blog_notification() {}
require 'wp-load.php';
add_filter('pre_http_request', fn () => new WP_Error('offline'));

require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Example', 'the-editor', 'editor@example.com', true, '', $argv[1]);
update_option('permalink_structure', '/%postname%/');
delete_option('rewrite_rules');
