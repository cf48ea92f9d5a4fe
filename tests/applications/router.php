<?php
// For `php -S`, what WordPress's .htaccess is for Apache.
$path = $_SERVER['DOCUMENT_ROOT'] . rawurldecode(explode('?', $_SERVER['REQUEST_URI'])[0]);
if (file_exists($path)) {
    return false;
}
$_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
require $_SERVER['DOCUMENT_ROOT'] . '/index.php';
